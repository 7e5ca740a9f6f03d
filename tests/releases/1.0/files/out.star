
data_optics

loop_
_rlnOpticsGroup #1
_rlnImagePixelSize #2
_rlnImageSize #3
1 2.0 16

data_particles

loop_
_rlnImageName #1
_rlnOpticsGroup #2
000001@out_in.mrcs 1
000002@out_in.mrcs 1
000003@out_in.mrcs 1

