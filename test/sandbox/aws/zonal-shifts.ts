import type { Answer } from '../front.ts';
import type { Moto } from './moto.ts';

// https://docs.aws.amazon.com/arc-zonal-shift/latest/api/API_GetManagedResource.html

interface ShiftOptions {
  /** How long it lasts. An autoshift does not say. */
  length?: number;
  type?: 'ZONAL_SHIFT' | 'PRACTICE_RUN' | 'ZONAL_AUTOSHIFT';
  appliedStatus?: string;
}

/** ARC, which moto lacks, for one cluster. */
export class ZonalShifts {
  /** The cluster's `zonalShiftConfig`. */
  isEnabled = false;
  readonly #shifts = new Set<ShiftOptions & { awayFrom: string; start: number }>();
  #skipped = 0;

  constructor(private readonly moto: Moto) {}

  /** Follows a test's clock. */
  skip(time: number) {
    this.#skipped += time;
  }

  /** Returns the function that cancels it. */
  async start(zone: string, options: ShiftOptions = {}) {
    const { AvailabilityZones } = await this.moto.ec2.describeAvailabilityZones({});
    const awayFrom = AvailabilityZones.find(({ ZoneName }) => ZoneName === zone).ZoneId;
    const shift = { ...options, awayFrom, start: Date.now() + this.#skipped };
    this.isEnabled = true;
    this.#shifts.add(shift);
    return () => void this.#shifts.delete(shift);
  }

  getManagedResource(resourceIdentifier: string): Answer {
    if (!this.isEnabled || !/^arn:aws:eks:[\w-]+:\d{12}:cluster\//.test(resourceIdentifier))
      return { status: 404, body: '{}', headers: { 'x-amzn-errortype': 'ResourceNotFoundException' } };
    const [zonalShifts, autoshifts] = [[], []];
    for (const { awayFrom, start, length = 3_600_000, type = 'ZONAL_SHIFT', appliedStatus = 'APPLIED' } of this
      .#shifts) {
      const shift = { awayFrom, appliedStatus, startTime: start / 1000 };
      if (type === 'ZONAL_AUTOSHIFT') autoshifts.push(shift);
      else if (Date.now() + this.#skipped < start + length)
        zonalShifts.push({ ...shift, resourceIdentifier, shiftType: type, expiryTime: (start + length) / 1000 });
    }
    return {
      status: 200,
      body: JSON.stringify({ arn: resourceIdentifier, appliedWeights: {}, zonalShifts, autoshifts }),
    };
  }
}
