version = probe("deno")
