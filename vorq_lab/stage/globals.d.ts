// What the scripts find in the page around them, or leave there for one another.
// biome-ignore-all lint/suspicious/noExplicitAny: Their types are in packages that nothing else needs.
declare var jupyterapp: any;
declare var _JUPYTERLAB: Record<string, object>;
declare var Plotly: any;
declare var vorqLab: {
  fetchPlotly?: () => Promise<unknown>;
  plotly?: Promise<unknown>;
  loaded?: (plotly: unknown) => void;
  loading?: boolean;
  saving?: Promise<unknown>;
};
