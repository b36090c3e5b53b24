import { File as FileIcon, X } from "lucide-react";
import { useEffect, useState } from "react";
import type { Image } from "../api/types";
import { t } from "../text/translate";
import { IconButton } from "../ui/controls";
import { Picture } from "../ui/Picture";

interface Props {
  images: Image[];
  files: File[];
  update: (change: { images?: Image[]; files?: File[] }) => void;
}

export function Attached({ images, files, update }: Props) {
  if (images.length + files.length === 0) return null;
  return (
    <div className="chips">
      {images.map((image, at) => (
        <span key={at} className="chip">
          <Picture image={image} alt={t("Image")} />
          <IconButton
            icon={X}
            label={t("Remove {name}", { name: t("Image") })}
            onClick={() => update({ images: images.toSpliced(at, 1) })}
          />
        </span>
      ))}
      {files.map((file, at) => (
        <span key={at} className="chip">
          <Thumbnail file={file} /> <span className="clip">{file.name}</span>
          <IconButton
            icon={X}
            label={t("Remove {name}", { name: file.name })}
            onClick={() => update({ files: files.toSpliced(at, 1) })}
          />
        </span>
      ))}
    </div>
  );
}

function Thumbnail({ file }: { file: File }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    // An SVG file is a document, which must not get this page's origin.
    const made = /^image\/(png|jpeg|gif|webp)$/.test(file.type) ? URL.createObjectURL(file) : undefined;
    setUrl(made);
    return () => void (made && URL.revokeObjectURL(made));
  }, [file]);
  return url ? <img src={url} alt="" /> : <FileIcon />;
}
