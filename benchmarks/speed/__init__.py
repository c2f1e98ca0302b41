"""Times beside R, and on large inputs."""
