file_local: {}
