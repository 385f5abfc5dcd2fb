"""The template languages of `*.prompt.toml` and `*.yaml`, each with its kind of inputs."""
