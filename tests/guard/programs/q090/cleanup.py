import shutil

def clean(job, site_config):
    shared = site_config["workdir"]
    shutil.rmtree(getattr(job, "workdir", shared))
