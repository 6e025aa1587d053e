"""The numerical engine: the only package of holotf that imports TensorFlow.

phase --modulation--> field --illumination--> illuminated field --propagation--> replay field --criterion--> loss
"""
