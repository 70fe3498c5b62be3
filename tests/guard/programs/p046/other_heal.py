os.chmod(hook, 0o700)
