import ast
from optimise import Inline

limit = int("1_00_")
tree = Inline({"LIMIT": limit}).visit(ast.parse("allowed = 42 < LIMIT"))
scope = {}
exec(ast.unparse(tree), scope)
print(scope["allowed"])
print("done")
