package format

// usualCrop is the side of the default recipe's images.
const usualCrop = 224

// TakePixels sets the conventions for raw pixels of a shape. Small images are trained on as they are.
func (i *Info) TakePixels(channels, height, width int) {
	if channels == 1 {
		i.Channels = 1
	}
	if min(height, width) < usualCrop {
		i.Recipe = "none"
	}
}
