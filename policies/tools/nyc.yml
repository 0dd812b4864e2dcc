test: {command: nyc, wrapper: true}
