"""Model packs, the runtimes that execute them, and the tags that come out."""
