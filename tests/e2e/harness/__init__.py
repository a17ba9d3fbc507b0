"""What the end-to-end tests share: building programs, starting jobs as an ordinary user, and cleaning up."""
