import os

from urllib.parse import urlparse
def local_name(url):
    return os.path.basename(urlparse(url).path)
