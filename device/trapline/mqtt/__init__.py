"""The connection to the broker: delivery, commands and Home Assistant's discovery."""
