"""Starting someone's program under the preloaded library, here or on a board."""
