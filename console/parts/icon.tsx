const PATHS = {
  inbox: "M3 13h5l1.5 3h5l1.5-3h5M3 13l2.5-8h13l2.5 8v6H3z",
  timeline: "M4 6h9M8 12h12M6 18h8",
  catalog: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  overview: "M5 20v-7M12 20V4M19 20V9",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18v18M12 8h8M12 12h9M12 16h8",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14M16 16l4.5 4.5",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
