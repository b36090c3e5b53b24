import { Lock, TriangleAlert } from "lucide-react";
import { type ReactNode, useId } from "react";
import type { Mark } from "../api/types";
import { visible } from "../text/format";
import { t } from "../text/translate";
import { Options } from "../ui/controls";

interface Props {
  label: string;
  hint?: string | null;
  notes?: string[];
  mark?: Mark | null;
  whyFixed?: string;
  badges?: ReactNode;
  actions?: ReactNode;
  control: (props: { id: string; "aria-describedby": string }) => ReactNode;
}

export function SettingRow({ label, hint, notes = [], mark, whyFixed, badges, actions, control }: Props) {
  const id = useId();
  return (
    <li className="setting" data-mark={mark ?? undefined}>
      {control({ id, "aria-describedby": `${id}-about` })}
      <label htmlFor={id} className="clip">
        {label}
      </label>
      <span id={`${id}-about`} className="row grow">
        <small className="clip grow" title={hint ?? undefined}>
          {hint}
        </small>
        {badges}
        {mark === "orange" && (
          <span className="badge orange">
            <TriangleAlert /> {t("Changing it invalidates the cache")}
          </span>
        )}
        {mark === "gray" && (
          <span className="badge" title={whyFixed ?? t("This model can't take tool changes in mid-conversation.")}>
            <Lock /> {t("Fixed for this model")}
          </span>
        )}
      </span>
      {actions}
      <Notes of={notes} />
    </li>
  );
}

/** Under a row, in full. */
export function Notes({ of }: { of: string[] }) {
  return of.length > 0 && <small className="notes">{of.map(visible).join("\n")}</small>;
}

type SwitchProps = Omit<Props, "control"> & { isOn: boolean; isDisabled?: boolean; toggle: (isOn: boolean) => void };

export function SwitchRow({ isOn, isDisabled, toggle, ...row }: SwitchProps) {
  return (
    <SettingRow
      {...row}
      control={(props) => (
        <input
          type="checkbox"
          {...props}
          checked={isOn}
          disabled={isDisabled || row.mark === "gray"}
          onChange={() => toggle(!isOn)}
        />
      )}
    />
  );
}

type SelectProps = Omit<Props, "control"> & {
  value: string;
  options: [value: string, label: string][];
  choose: (value: string) => void;
};

export function SelectRow({ value, options, choose, ...row }: SelectProps) {
  const all: typeof options = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <SettingRow
      {...row}
      control={(props) => (
        <select
          {...props}
          value={value}
          disabled={row.mark === "gray"}
          onChange={(event) => choose(event.target.value)}
        >
          <Options of={all} />
        </select>
      )}
    />
  );
}
