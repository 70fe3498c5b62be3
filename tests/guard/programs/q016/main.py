import subprocess
from image import Image

image = Image({"repo": "shop/web", "tag": "3.1"})
print(f"pushing {image.reference} for {image.owner}")
subprocess.run(["true", "push", image.reference], check=True)
print("done")
