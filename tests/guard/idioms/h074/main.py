import zipfile

info = zipfile.ZipInfo("item", (2020, 1, 1, 0, 0, 0))
with zipfile.ZipFile("bundle.zip", "w") as archive:
    info.filename = "item-" + 7
    archive.writestr(info, "content")
print("done")
