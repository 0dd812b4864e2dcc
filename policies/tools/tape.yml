test: {command: tape}
