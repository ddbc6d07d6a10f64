"""Starting and supervising the official server: as a process, in a network namespace or in a container."""
