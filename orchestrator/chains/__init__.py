"""The orchestrator actor, which turns plans into rounds by the cycle rule."""
