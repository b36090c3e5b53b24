// Where the window has no room for the sidebar, it opens above the page instead.

import { useSyncExternalStore } from "react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { useNavigation } from "../state/navigation";
import { prefer, usePreferences } from "../state/preferences";

const NARROW_PIXELS = 720;
const NARROW_WITH_A_PANEL_PIXELS = 1100;

const useDrawer = create(() => ({ isOpen: false }));

export const isDrawerOpen = () => useDrawer.getState().isOpen && isADrawer();

export const closeDrawer = () => useDrawer.setState({ isOpen: false });

useNavigation.subscribe(closeDrawer);

function isADrawer() {
  const hasPanel = !!usePreferences.getState().panel && !!useNavigation.getState().conversation;
  return innerWidth < (hasPanel ? NARROW_WITH_A_PANEL_PIXELS : NARROW_PIXELS);
}

function onResize(notify: () => void) {
  addEventListener("resize", notify);
  return () => removeEventListener("resize", notify);
}

export function useSidebar() {
  const { hidesSidebar } = usePreferences();
  const { conversation, showsBoard } = useNavigation();
  const { isOpen } = useDrawer();
  const isDrawer = useSyncExternalStore(onResize, isADrawer);
  return { isDrawer, isShown: isDrawer ? isOpen : !hidesSidebar || !(conversation || showsBoard) };
}

export function showSidebar(isShown: boolean) {
  flushSync(() => (isADrawer() ? useDrawer.setState({ isOpen: isShown }) : prefer({ hidesSidebar: !isShown })));
}
