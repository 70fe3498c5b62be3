os.chmod(hook, 0o755)
