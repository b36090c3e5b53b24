import type { Image } from "../api/types";
import { imageUrl } from "../text/format";
import { t } from "../text/translate";
import { Dialog, openDialog } from "../ui/Dialog";

function enlarge(image: Image) {
  openDialog((close) => (
    <Dialog title={t("Image")} size="large" onClose={close}>
      <img className="whole" src={imageUrl(image)} alt={t("Image")} />
    </Dialog>
  ));
}

export function Images({ images = [] }: { images?: Image[] }) {
  if (images.length === 0) return null;
  return (
    <div className="images">
      {images.map((image, at) => (
        <button key={at} type="button" onClick={() => enlarge(image)}>
          <img src={imageUrl(image)} alt={t("Image")} />
        </button>
      ))}
    </div>
  );
}
