tool = Registry.tools["pack"]
