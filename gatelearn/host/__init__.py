"""What gatelearn needs of the machine that it runs on: tools, a cache, safe writes."""
