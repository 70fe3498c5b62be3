import os

import settings
def rotate(path):
    os.rename(path, path + "." + settings.suffix)
