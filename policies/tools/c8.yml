test: {command: c8, wrapper: true}
