"""The PCS-ready AMIs: moto holds the images, and MiniStack the parameters that name them."""

IMAGE_IDS = {"x86_64": "ami-0aaaaaaaaaaaaaa64", "arm64": "ami-0bbbbbbbbbbbbbb64"}
PARAMETERS = {
    f"/aws/service/pcs/ami/dlami-base-ubuntu2404/{architecture}/latest/ami-id": image_id
    for architecture, image_id in IMAGE_IDS.items()
}
MOTO_IMAGES = [
    {"ami_id": image_id, "name": f"pcs-{architecture}", "architecture": architecture, "public": True}
    for architecture, image_id in IMAGE_IDS.items()
]
