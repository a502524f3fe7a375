// The server's answers. Times are nanoseconds from the start of the recording.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {{title: string, done: number, total: number, ready: boolean, error: ?string}} Status
 * @typedef {{kind: string, message: string}} Note
 * @typedef {{text: string, kind: string, caveat: ?string}} Label
 * @typedef {Label & {id: string, lane: number, start: number, duration: number}} Located
 *
 * @typedef {object} Track
 * @property {number} id
 * @property {"frames" | "samples" | "thread" | "queue" | "counter"} kind
 * @property {string} name
 * @property {?string} detail
 * @property {?number} pid
 * @property {?number} rank
 * @property {number} lane The first of its lanes.
 * @property {number} lanes
 * @property {?{least: number, most: number, until: number, unit: ?string}} counter
 *
 * @typedef {{name: string, detail: ?string, tracks: Track[]}} Group
 * @typedef {{process: number, pid: ?number, rank: ?number, lane: number, name: string, frames: number}} Presenter
 *
 * @typedef {object} Outline
 * @property {number} from
 * @property {number} to
 * @property {Span} filled From the first event to the last.
 * @property {boolean} has_profiles
 * @property {Group[]} groups
 * @property {Presenter[]} presenters
 * @property {[number, number][]} windows When recording was on.
 * @property {Note[]} notes
 * @property {{calls: number[], compute: number[], copies: number[]}} minimap
 *
 * @typedef {object} More
 * @property {string} name
 * @property {{title: string, fields: [string, string][]}[]} sections
 * @property {?Located} cause
 * @property {Located[]} effects
 * @property {number} effect_count
 * @typedef {Located & More} Details
 *
 * @typedef {Span & {index: number, frames: number, slowest: Located}} FrameBar
 * @typedef {{count: number, median: ?number, bars: FrameBar[]}} Strip
 * @typedef {{total: number, names: {text: string, kind: string, count: number}[], unseen: string[]}} Matches
 * @typedef {{parent: number, text: string, kind: string, weights: [number, number]}} FlameNode
 * @typedef {{frames: [number, number], nodes: FlameNode[]}} Flame
 *
 * @typedef {{busy: number[]} & Record<"compute" | "copy" | "exposed_copy" | "copy_with_compute", (?number)[]>} Columns
 * @typedef {{name: string, rank: ?number, lane: number, columns: Columns}} BusyRow
 * @typedef {{has_ranks: boolean, edges: number[], rows: BusyRow[]}} Busy
 * @typedef {{direction: string, digits: number, copies: {count: number, bytes: number, total_ns: number}}} Size
 * @typedef {{name: string, lane: number, columns: Columns, bytes: Record<string, number[]>, sizes: Size[]}} Mover
 * @typedef {{edges: number[], devices: Mover[]}} Movement
 */

// What the page uses of `report --json`. Each `name` comes with a shorter `label`.

/**
 * @typedef {{name: string, label: string}} Named
 * @typedef {{count: number, total_ns: ?number, p50_ns: ?number, p99_ns: ?number, max_ns: ?number}} Times
 * @typedef {{count: number, bytes: ?number, total_ns: ?number, bytes_per_second: ?number}} Moved
 * @typedef {{function: ?string, module: ?string, file: ?string, line: ?number}} Site
 * @typedef {{start_ns: ?number, cost_ns: ?number, what: string, pid: ?number, rank: ?number}} Case
 * @typedef {{kind: string, cost_ns: ?number, message: string, advice: string, site: ?Site, worst: Case[]}} Finding
 * @typedef {{cause: ?string, call: ?string, call_ns: ?number, gpu_ns: ?number, outside_calls_ns: ?number}} Causes
 * @typedef {Causes & {function: ?string, function_ns: ?number, caller: ?string}} Evidence
 * @typedef {{index: number, start_ns: number, duration_ns: number, gpu_ns: ?number}} OneFrame
 * @typedef {OneFrame & {verdict: string, evidence: Evidence}} Hitch
 * @typedef {{count: number, median_count: number, total_ns: ?number, median_ns: ?number, growth_ns: ?number}} Growth
 * @typedef {{span_ns: ?number, busy_ns: ?number, idle_ns: ?number, copy_ns: ?number, exposed_copy_ns: ?number}} Use
 *
 * @typedef {object} Frames
 * @property {?number} pid
 * @property {?number} rank
 * @property {?string} process
 * @property {number} count
 * @property {?number} fps
 * @property {?number} p50_ns
 * @property {?number} p99_ns
 * @property {OneFrame[]} slowest
 * @property {Hitch[]} hitches
 *
 * @typedef {object} Comparison
 * @property {number} median_ns
 * @property {number} growth_ns
 * @property {?number} gpu_ns
 * @property {?string} verdict
 * @property {?Evidence} evidence
 * @property {(Named & Growth)[]} functions
 * @property {(Named & Growth)[]} calls
 * @property {(Partial<Named> & Growth & {kind: string})[]} gpu_work
 *
 * @typedef {object} Counted
 * @property {?number} operations
 * @property {?number} active_lanes
 * @property {?number} issued_lanes
 * @property {?number} simd_efficiency_percent
 * @property {?number} divergent_branches
 * @property {?number} memory_bytes
 * @property {?{fixed: number, irregular: number, fixed_bytes: ?number}} strides
 * @typedef {{loops: {entries: number, trips: number}[], regions: {cycles: number}[]}} Sites
 * @typedef {Counted & Sites & {file_index: number, line: number, text: ?string, count: ?number}} ProfileLine
 *
 * @typedef {object} Instrumented
 * @property {number} launches
 * @property {boolean} estimated
 * @property {?("source" | "ir" | "mixed")} level
 * @property {{name: string, estimated: boolean}[]} tools
 * @property {?number} simd_width
 * @property {boolean} simd_width_assumed
 * @property {boolean} simd_efficiency_is_upper_bound
 * @property {?number} cycles
 * @property {?Counted} unplaced
 * @typedef {Counted & Instrumented & {files: {name: string, text: ?string}[], lines: ProfileLine[]}} Profile
 *
 * @typedef {object} Report
 * @property {?string[]} command
 * @property {?number} elapsed_ns
 * @property {Note[]} notes
 * @property {(Partial<Named> & Use & {id: ?string, rank: ?number, busy_is_upper_bound: boolean})[]} devices
 * @property {(Use & {rank: number, host: ?string, straggler: boolean, kernels: number, kernel_ns: ?number})[]} ranks
 * @property {(Named & Times)[]} kernels
 * @property {(Moved & {direction: string})[]} transfers
 * @property {(Moved & {kind: string})[]} other_work
 * @property {(Named & Times & {errors: number})[]} calls
 * @property {(Partial<Named> & Times & {kind: string})[]} gpu_work
 * @property {(Times & {device: ?string, ring: ?string, process: ?string, pid: ?number})[]} jobs
 * @property {(Named & Times & {on: string})[]} ranges
 * @property {Frames[]} frames
 * @property {?Comparison} comparison
 * @property {{samples: ?number, functions: (Named & {self_samples: number, total_samples: number})[]}} cpu
 * @property {(Named & Counted & Instrumented)[]} kernel_profiles
 * @property {Finding[]} findings
 * @property {Record<string, number>} [lengths] Of the tables that were cut short.
 */

export {};
