"""Houdini runs this once its interface is up, so never in hython or on a farm."""

import cortexel_loader

cortexel_loader.start()
