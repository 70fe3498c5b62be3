flags = "--name 'a b'"
