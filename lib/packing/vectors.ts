/** Amounts of the resources that some pod requests, with cpu and memory first. */
export type Vector = Float64Array;

/** The largest share of any resource that the requests take. Above 1, they do not fit. */
export function measureShare(requests: Vector, room: Vector): number {
  let share = 0;
  for (let index = 0; index < requests.length; index += 1) {
    const amount = requests[index] ?? 0;
    if (amount > 0) share = Math.max(share, amount / (room[index] ?? 0));
  }
  return share;
}

export function hasRoom(free: Vector, requests: Vector): boolean {
  for (let index = 0; index < requests.length; index += 1)
    if ((requests[index] ?? 0) > (free[index] ?? 0)) return false;
  return true;
}

export function addVector(sum: Vector, added: Vector, times: number): void {
  for (let index = 0; index < added.length; index += 1) sum[index] = (sum[index] ?? 0) + times * (added[index] ?? 0);
}
