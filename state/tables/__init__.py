"""The arrays that hold the events: logs, lists by user and by item, markers and ids."""
