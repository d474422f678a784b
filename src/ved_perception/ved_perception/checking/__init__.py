"""`ved check DIR`: what is wrong with a folder's demonstrations, by episode and frame."""
