tool = Registry.tools["lint"]
