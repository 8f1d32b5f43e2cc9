"""What the trap's page and the fleet's share: access rules, the server, the look, the chart."""
