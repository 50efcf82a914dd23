"""The state of each table, the incidents that need a person, and the alerts that tell of them."""
