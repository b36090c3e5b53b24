import { ImageOff } from "lucide-react";
import { useQuery } from "../api/hooks";
import type { Image } from "../api/types";
import { t } from "../text/translate";

/** A stored image is loaded only while it is on the page. */
export function Picture({ image, alt, className }: { image: Image; alt: string; className?: string }) {
  const { data, error } = useQuery("image", "reference" in image ? { reference: image.reference } : null);
  const shown = data ?? image;
  if ("base64" in shown) {
    return <img className={className} src={`data:${shown.media_type};base64,${shown.base64}`} alt={alt} />;
  }
  return (
    <span className="absent-picture" role="img" aria-label={error ?? t("Loading")} title={error ?? undefined}>
      {error && <ImageOff />}
    </span>
  );
}
