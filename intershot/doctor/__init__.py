"""The check before a run day. It finds every fault in one go, and gives each its remedy."""
