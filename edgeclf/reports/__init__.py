"""Results for people to read: tables, charts, HTML pages, and the record that export leaves in a manifest."""
