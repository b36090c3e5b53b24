import { Component, type ReactNode } from "react";
import { Problem } from "./controls";

/** A part that can't be drawn, or whose script is gone after an upgrade, must not blank the rest of the page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: string }> {
  state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error: String(error) };
  }

  render() {
    return this.state.error ? (
      <Problem error={this.state.error} retry={() => location.reload()} />
    ) : (
      this.props.children
    );
  }
}
