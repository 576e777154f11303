"""The page, in headless Chromium, at the widths of a desktop and of a phone."""
