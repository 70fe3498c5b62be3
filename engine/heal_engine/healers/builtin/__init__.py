class BuiltinHealer: pass
