import type { Image } from "../api/types";
import { t } from "../text/translate";
import { Dialog, openDialog } from "../ui/Dialog";
import { Picture } from "../ui/Picture";

function enlarge(image: Image) {
  openDialog((close) => (
    <Dialog title={t("Image")} size="large" onClose={close}>
      <Picture className="whole" image={image} alt={t("Image")} />
    </Dialog>
  ));
}

export function Images({ images = [] }: { images?: Image[] }) {
  if (images.length === 0) return null;
  return (
    <div className="images">
      {images.map((image, at) => (
        <button key={at} type="button" onClick={() => enlarge(image)}>
          <Picture image={image} alt={t("Image")} />
        </button>
      ))}
    </div>
  );
}
