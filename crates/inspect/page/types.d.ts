// The types that the scripts share, and the server's as `Api.*`.

import type { Moment, Run, Summary } from "./api";

export * from "./api";
export as namespace Api;

declare global {
  type Child = Node | string | number | null | undefined | false | Child[];
  /** Attributes, and under names such as `onclick`, handlers. */
  type Props = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;

  /** All that the URL's fragment holds. */
  interface Route {
    view?: string;
    /** The position in time of the first run, and of the second if it differs. */
    at?: number;
    at1?: number;
    /** The selection: an entity, a step of the timeline or a system. */
    id?: string;
    step?: number;
    system?: string;
    /** The timeline's stream and zoom. */
    stream?: string;
    from?: number;
    to?: number;
    /** A list's filters, order and page. */
    q?: string;
    state?: string;
    kind?: string;
    related?: string;
    link?: string;
    sort?: string;
    offset?: number;
    /** Switches, which are on when present. */
    input?: string;
    compact?: string;
    theme?: string;
  }

  /** One run at one position, with the route for which it is drawn. */
  interface Side {
    number: number;
    run: Run;
    moment: Moment;
    summary: Summary;
    route: Route;
  }

  /** A view of one run. `chosen` says that the person picked what `detail` shows. */
  interface Pane {
    stage: Child;
    detail?: Child;
    chosen?: boolean;
  }
}
