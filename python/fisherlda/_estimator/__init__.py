"""What the estimators share: one base class, flat mixins, and the values that they hold."""
