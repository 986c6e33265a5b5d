"""Measuring at a scale, by blurring the classes on a grid."""
