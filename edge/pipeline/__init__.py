"""The steps that join the domain packages to the catalog."""
