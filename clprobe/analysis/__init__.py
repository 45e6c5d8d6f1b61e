"""From captures to results. Nothing here touches OpenCL or adb."""
