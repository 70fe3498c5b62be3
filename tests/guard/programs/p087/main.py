import re
import zipfile

source = "__version__ = '1.4'"
version = re.search(r'__version__ = "(.+)"', source).group(1)
with zipfile.ZipFile("bundle.zip", "w") as bundle:
    bundle.writestr(zipfile.ZipInfo("METADATA"), f"Version: {version}\n")
print("done")
